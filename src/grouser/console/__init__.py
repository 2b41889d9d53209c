"""The browser console: a web server on loopback, and the page that it serves from `static`."""
