"""The one path from features and labels to an evaluated, explained ranking."""
