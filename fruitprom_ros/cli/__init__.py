"""The `fruitprom` command. Each subcommand imports what it needs when it runs, to start at once."""
