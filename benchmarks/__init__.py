"""Timings and accuracy against the peers. Run it with: python3 run.py benchmark"""
