"""One gallery on many nodes, through the site's MQTT broker."""
