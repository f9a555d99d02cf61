"""Program → scalar Circuit."""
