<?xml version="1.0" encoding="UTF-8"?>
<!-- Carries 1080p frames. A camera and the node both fit in Docker's default 64 MB /dev/shm.
     It only adds shared memory, so the network is left as ROS's own settings make it. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>uw_enhance_shm</transport_id>
      <type>SHM</type>
      <segment_size>25165824</segment_size>
      <port_queue_capacity>1024</port_queue_capacity>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="uw_enhance" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>uw_enhance_shm</transport_id>
      </userTransports>
      <useBuiltinTransports>true</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
