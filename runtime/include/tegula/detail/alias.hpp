// The short name that the manual uses.
#pragma once

namespace tegula {}
namespace tg = tegula;
