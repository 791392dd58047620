"""Measurements that drive Okayed from outside."""
