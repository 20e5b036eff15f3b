"""The tables of `config.toml`: one module for each group of tools."""
