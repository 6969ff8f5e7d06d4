"""The Python interface: what `import qarena` offers."""
