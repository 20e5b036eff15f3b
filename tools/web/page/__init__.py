"""From HTML to Markdown: `tree` finds what is visible, `blocks` writes it, `cleaning` selects."""
