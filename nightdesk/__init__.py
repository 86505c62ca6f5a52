"""Research runs whose reports cite the passage behind every factual sentence."""
