"""Task profiles: loading, planning, storing, undoing and writing them."""
