"""The one place where a spec becomes objects. Nothing below it sees a spec."""
