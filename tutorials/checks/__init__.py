"""How each lesson's exercises are marked. A check measures what is right; it stores no answer."""
