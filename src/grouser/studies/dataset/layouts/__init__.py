"""Where each public dataset keeps what."""
