"""The judgement steps, with a language model or without one."""
