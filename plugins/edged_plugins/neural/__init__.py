"""What the stages on onnxruntime share: sessions, model conversions and the scoring of embeddings."""
