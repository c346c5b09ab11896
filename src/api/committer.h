#pragma once

#include "store/committer.h"
