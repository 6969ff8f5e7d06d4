"""What was released keeps working: programs written against commit a480fe9, and files that it stored.

These tests use the public surface alone. When one fails, mend qarena: users cannot have their programs and files
rewritten, so neither `programs` nor `samples` may change. A later release adds its own beside them.
"""
