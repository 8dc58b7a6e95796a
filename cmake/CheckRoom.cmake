# Fails if one of FILES, which are those of ROOM, includes a header of a room
# that is not in REACH, or goes round the store.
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

# These rooms handle the job's data, which they reach only through src/store.
if(ROOM MATCHES "^(records|engine|coordinator|worker)")
  set(calls "File::Open|[ (!](f?l?stat|open|opendir|access|mkdir|unlink)(at)?|std::rename")
  foreach(file ${FILES})
    file(STRINGS ${file} lines REGEX "(${calls})\\(")
    if(lines)
      message(SEND_ERROR "${file} reaches for a file without src/store: ${lines}")
    endif()
  endforeach()
endif()
