"""Fine-tunes RetinaFace, and trains the detection head of dino."""
