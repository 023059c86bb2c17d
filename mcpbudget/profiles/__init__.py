"""Task profiles: loading, planning, storing, undoing and drafting them."""
