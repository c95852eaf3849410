# docs/install.md says how to build and run this. It follows that page's colcon recipe.
FROM ros:jazzy
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /ws

# The dependencies come first, so that a change to the code doesn't fetch them again.
COPY package.xml src/emag_ros/
RUN apt-get update \
    && rosdep update --rosdistro "$ROS_DISTRO" \
    && rosdep install --from-paths src --ignore-src -y --skip-keys rviz2 \
    && rm -rf /var/lib/apt/lists/*

ENV VIRTUAL_ENV=/opt/emag_venv
COPY deploy/requirements*.txt src/emag_ros/deploy/
RUN python3 -m venv --system-site-packages "$VIRTUAL_ENV" \
    && "$VIRTUAL_ENV/bin/pip" install --no-cache-dir -r src/emag_ros/deploy/requirements-cpu.txt

COPY . src/emag_ros
RUN . "/opt/ros/$ROS_DISTRO/setup.bash" \
    && colcon build --packages-select emag_ros --cmake-args -DBUILD_TESTING=OFF \
    && rm -rf build log

# Any user can run it, as it must be the one who runs the camera.
ENV HOME=/tmp
USER 1000
STOPSIGNAL SIGINT
ENTRYPOINT ["/bin/bash", "-c", "source /ws/install/setup.bash && exec \"$@\"", "entrypoint"]
CMD ["ros2", "launch", "emag_ros", "forecast.launch.py"]
