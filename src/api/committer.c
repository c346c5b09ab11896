#include "store/committer.h"
