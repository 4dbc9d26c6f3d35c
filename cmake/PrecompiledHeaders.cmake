# The sanitizer presets include this, since the standard headers take most of their compile time.
# Other builds go without, because it would hide a missing #include.
cmake_language(DEFER CALL target_precompile_headers netweave_objects PRIVATE
               <algorithm> <filesystem> <functional> <map> <memory> <optional> <ranges> <set> <span>
               <string> <unordered_map> <variant> <vector> <spdlog/fmt/fmt.h>)
