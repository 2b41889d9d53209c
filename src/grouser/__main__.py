from grouser.cli.app import main

main()
