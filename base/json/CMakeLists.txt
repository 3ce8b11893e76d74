# JSON values, their parser, and the codec that maps them to structs.
interlock_library(USES base/text LINKS Boost::headers Boost::json)
