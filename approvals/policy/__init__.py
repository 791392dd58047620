"""Policy as pure logic: its document, its evaluation and its wording."""
