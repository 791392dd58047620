"""Mail, Slack and webhooks. Each follows the audit log by its sequence number, so an action does nothing for them."""
