"""What a tool's name and description say: its terms, its risk, and how to search by them."""
