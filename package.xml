<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>uw_enhance</name>
  <version>0.4.0</version>
  <description>Real-time underwater image restoration for ROS 2</description>
  <maintainer email="maintainers@example.org">The uw_enhance maintainers</maintainer>
  <!-- The code and the `open` weights. -->
  <license file="LICENSE">Apache-2.0</license>
  <!-- The `fast`, `edge_gan` and `udnet` weights: non-commercial academic use only. -->
  <license file="uw_enhance_core/models/weights/TERMS.txt">LicenseRef-UIEB-non-commercial</license>

  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <!-- Python libraries come from requirements.txt: the distributions' own are too old. -->

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
