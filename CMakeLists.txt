cmake_minimum_required(VERSION 3.21)
project(emag_ros)

option(EMAG_MESSAGES_ONLY "Build the messages alone, as pip_ros/setup.py does" OFF)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)

set(message_dependencies builtin_interfaces geometry_msgs sensor_msgs std_msgs)
foreach(dependency IN LISTS message_dependencies)
  find_package(${dependency} REQUIRED)
endforeach()

file(GLOB messages RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES ${message_dependencies})

function(install_executable name module function destination)
  # Empty outside a venv, which leaves the choice to PATH at run time.
  set(python "")
  if(DEFINED ENV{VIRTUAL_ENV})
    set(python "$ENV{VIRTUAL_ENV}/bin/python3")
  endif()
  # Executable already here, because --symlink-install only links to this file.
  configure_file(scripts/executable.in executables/${name} @ONLY FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS "${PROJECT_BINARY_DIR}/executables/${name}" DESTINATION ${destination})
endfunction()

if(NOT EMAG_MESSAGES_ONLY)
  # rosidl has already called ament_python_install_package for this name, and it can't be
  # called twice. Coming later, our __init__.py replaces rosidl's empty one.
  ament_get_python_install_dir(python_dir)
  install(DIRECTORY ${PROJECT_NAME}/ DESTINATION ${python_dir}/${PROJECT_NAME}
    PATTERN "__pycache__" EXCLUDE
    PATTERN "*.pyc" EXCLUDE
    PATTERN "definitions" EXCLUDE)
  # In the source, definitions is a link to msg/, which would dangle once installed.
  install(FILES ${messages} DESTINATION ${python_dir}/${PROJECT_NAME}/definitions)
  install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME}
    PATTERN "__pycache__" EXCLUDE)

  foreach(node preprocess forecast speed_scale both)
    install_executable(${node} emag_ros.ros.main ${node} lib/${PROJECT_NAME})
  endforeach()
  install_executable(emag emag_ros.cli.main main lib/${PROJECT_NAME})
  install_executable(emag emag_ros.cli.main main bin)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
