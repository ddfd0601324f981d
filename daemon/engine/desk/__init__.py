"""The third stage, which has one owner at a time: cases, the budget, the ledger and learning."""
