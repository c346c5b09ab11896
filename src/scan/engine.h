#pragma once

#include "engine/engine.h"

#define engine_changed(engine, watch, change) registry_announce(&(engine)->registry, watch, change)
