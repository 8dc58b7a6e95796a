millrace_room(status millrace_store)
target_link_libraries(millrace_status PRIVATE nlohmann_json::nlohmann_json
                      ${LIBEVENT} PkgConfig::libcrypto)

# Joins the page's three files into one string literal, status/page.inc.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             page/page.html page/page.css page/page.js)
file(READ page/page.css STYLE)
file(READ page/page.js SCRIPT)
file(READ page/page.html page)
string(CONFIGURE "${page}" page @ONLY)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/status/page.inc
     CONTENT "R\"page(@page@)page\"\n" @ONLY)
