"""The built-in stages. They are ordinary plugins and import only `edged.api`."""
