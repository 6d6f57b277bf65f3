"""TensorFlow, from 0.7 on."""
