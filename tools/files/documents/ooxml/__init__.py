"""What Word documents, slide decks and workbooks share: the zip, its XML, and marked-up text."""
