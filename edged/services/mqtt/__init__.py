"""The node's one MQTT client, its outbox, and what it tells Home Assistant."""
