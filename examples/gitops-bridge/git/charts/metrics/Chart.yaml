apiVersion: v2
name: metrics
description: Stands in for a real add-on. It only records the values that reach it.
version: 1.0.0
