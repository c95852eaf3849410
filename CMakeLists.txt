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

# Outside a venv, the choice is left to PATH at run time.
set(python python3)
if(DEFINED ENV{VIRTUAL_ENV})
  set(python "$ENV{VIRTUAL_ENV}/bin/python3")
endif()

function(install_executable name module function destination)
  # Executable already here, because --symlink-install only links to this file.
  configure_file(scripts/executable.in executables/${name} @ONLY FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS "${PROJECT_BINARY_DIR}/executables/${name}" DESTINATION ${destination})
endfunction()

if(NOT EMAG_MESSAGES_ONLY)
  install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME}
    PATTERN "__pycache__" EXCLUDE)

  foreach(node preprocess forecast speed_scale adapters both)
    install_executable(${node} emag_ros.ros.main ${node} lib/${PROJECT_NAME})
  endforeach()
  install_executable(emag emag_ros.cli.main main lib/${PROJECT_NAME})
  install_executable(emag emag_ros.cli.main main bin)

  if(BUILD_TESTING)
    # On the installed package. The tests of training are left out: they need torch.
    find_package(ament_cmake_pytest REQUIRED)
    ament_add_pytest_test(nodes test/ros
      PYTHON_EXECUTABLE "${python}"
      APPEND_ENV "PYTHONPATH=${PROJECT_SOURCE_DIR}/test"
      WORKING_DIRECTORY "${PROJECT_BINARY_DIR}"
      TIMEOUT 900)
  endif()
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()

if(NOT EMAG_MESSAGES_ONLY)
  # rosidl installs a Python package of this name too, with an empty __init__.py, and from Lyrical
  # on it does so in ament_package(). Ours must come later, to replace that file.
  ament_get_python_install_dir(python_dir)
  install(DIRECTORY ${PROJECT_NAME}/ DESTINATION ${python_dir}/${PROJECT_NAME}
    PATTERN "__pycache__" EXCLUDE
    PATTERN "*.pyc" EXCLUDE
    PATTERN "definitions" EXCLUDE)
  # In the source, definitions is a link to msg/, which would dangle once installed.
  install(FILES ${messages} DESTINATION ${python_dir}/${PROJECT_NAME}/definitions)
endif()
