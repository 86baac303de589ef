"""Language servers: one supervised child for each language and root."""
