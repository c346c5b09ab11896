explain = engine
