"""The parts of a case file. Its drawings are SVG from templates, since there may be thousands."""
