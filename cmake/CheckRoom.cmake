# Fails if one of FILES, which are those of ROOM, includes a header of a room
# that is not in REACH.
cmake_minimum_required(VERSION 3.25)

foreach(file ${FILES})
  file(STRINGS ${file} includes REGEX "^#include \"")
  foreach(include ${includes})
    string(REGEX MATCH "\"(.*)/" _ "${include}")
    if(IS_DIRECTORY ${CMAKE_CURRENT_LIST_DIR}/../src/${CMAKE_MATCH_1}
       AND NOT CMAKE_MATCH_1 IN_LIST REACH)
      message(SEND_ERROR "${file}: ${include}, but ${ROOM} does not link that room")
    endif()
  endforeach()
endforeach()
