"""The second stage: one shard of users, their evidence, and what the policy makes of it."""
