"""Chat models: providers, the wire, prompted tool calls and the embedded model."""
