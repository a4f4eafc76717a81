"""Which survey a folder holds, and those that an earlier release wrote."""
