"""Networks whose truth is known, to judge estimates against."""
