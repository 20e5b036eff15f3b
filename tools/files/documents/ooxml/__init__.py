"""What Word documents, slide decks and charts share: the zip, its XML, and marked-up text."""
