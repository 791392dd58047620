"""The pages on which admins manage people, and on which a person sets a password."""
