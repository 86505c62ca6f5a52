description: The answer, and then findings by theme.
