"""The JSON API, one module a subject. Each `router` is mounted behind the sign-in that it needs."""
